"""Long computations for the dashboard. Each runs in a child process, and reports through the database."""
