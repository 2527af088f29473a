"""The pages that people outside the console see: forms and approvals. They run no script."""
