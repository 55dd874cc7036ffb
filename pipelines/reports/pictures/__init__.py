"""What each family of jobs draws: functions from a `Result` to a `Picture`."""
