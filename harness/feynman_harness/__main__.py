from feynman_harness.cli import main

main()
