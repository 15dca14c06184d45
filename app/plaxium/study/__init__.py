"""What a study is: its schema, how a file becomes one, and what each participant sees. No Flask, no SQL."""
