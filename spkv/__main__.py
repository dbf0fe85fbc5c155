from spkv.cli import main

main(prog_name="spkv")
