"""What happens in a run: launch, enrol, advance, exclude, erase."""
