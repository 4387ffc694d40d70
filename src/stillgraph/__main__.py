from stillgraph.cli import main

main()
