import sys

from mklopt.cli import main

sys.exit(main())
