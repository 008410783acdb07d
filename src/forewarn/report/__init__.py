"""Pictures and pages, shared by the HTML report and the console."""
