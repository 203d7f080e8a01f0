"""Read the board: pages, a task's detail, and totals."""
