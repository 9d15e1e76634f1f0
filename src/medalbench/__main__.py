from medalbench.cli import main

main()
