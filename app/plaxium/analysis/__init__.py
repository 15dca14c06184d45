"""What is worked out from studies and runs. docs/architecture.md says what each folder holds."""
