from poseloop.cli import main

main()
