/* The operations of wire/home_files.h. All are helpers. */
#pragma once

#include "runner/serve/channel.h"

/* listing.c */
Action list_home;

/* contents.c */
Action read_home_file;
Action find_partial_file;
Action write_home_file;

/* names.c */
Action make_in_home;
Action move_in_home;
Action remove_from_home;

/* mount.c */
Action serve_home_mount;

/* measure.c */
Action measure_paths;
