"""Recipes, and what runs them on Trainer."""
