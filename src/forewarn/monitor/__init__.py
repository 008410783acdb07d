"""Joins the stages: methods, fit, score, stream and the model file."""
