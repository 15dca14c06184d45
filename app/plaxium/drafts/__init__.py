"""Studies that are written in the dashboard. They live in the database, so that every host has them."""
