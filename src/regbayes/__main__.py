from regbayes.cli import main

main(prog_name="regbayes")
