from feynman_engine.cli import main

main()
