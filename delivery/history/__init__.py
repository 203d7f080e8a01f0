"""What superseded work has done, and what that means for a new request."""
