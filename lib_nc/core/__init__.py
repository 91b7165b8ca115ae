"""The methods themselves. Nothing here imports anything but torch."""
