"""What `import trigpoint` offers. Import it from there: these modules may move."""
