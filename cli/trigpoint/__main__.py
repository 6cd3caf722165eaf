from trigpoint.main import main

main()
