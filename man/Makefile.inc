## The man pages.
dist_man_MANS += man/restride.1 man/librestride.3
