from burnline.cli import main

main()
