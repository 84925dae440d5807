from coreset_service.cli import main

main(prog_name="coreset")
