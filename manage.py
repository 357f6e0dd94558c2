#!/usr/bin/env python
from embedsite.cli import main

if __name__ == "__main__":
    main()
