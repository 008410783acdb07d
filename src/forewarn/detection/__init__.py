"""From readings and residuals to states and events."""
