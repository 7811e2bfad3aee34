- id: skillmcp-validate
  name: skillmcp validate
  description: Check a skillmcp manifest and its lock, with no home directory and no network.
  entry: skillmcp validate
  language: python
  files: (^|/)skillmcp\.(yaml|lock)$
  require_serial: true
