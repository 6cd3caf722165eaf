"""What every layer uses: the settings, the database, the store, the broker, errors and logs."""
