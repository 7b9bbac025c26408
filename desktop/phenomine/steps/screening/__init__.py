"""What the steps of a whole screen share."""
