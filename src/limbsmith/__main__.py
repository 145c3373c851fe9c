import sys

from limbsmith.cli import main

sys.exit(main())
