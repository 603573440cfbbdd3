"""What reprogen knows of torch and other libraries, as tables. Nothing here reads a program or runs one."""
