from spkv.cli import main

main()
