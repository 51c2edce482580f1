from tcomplete.cli import main

main()
