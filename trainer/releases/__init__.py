"""What a vehicle's bundle holds, and signing it."""
