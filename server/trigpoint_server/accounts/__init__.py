"""The accounts of people and programs, their credentials, and the limits on login attempts."""
