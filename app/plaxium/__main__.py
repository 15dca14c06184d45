from plaxium.cli import main

main()
