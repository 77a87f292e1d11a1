from mammocad.cli import main

main()
