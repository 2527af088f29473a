"""The `code` module: `pool` hands scripts to `worker` processes, which run them in QuickJS."""
