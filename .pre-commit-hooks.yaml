- id: skillmcp-validate
  name: skillmcp validate
  description: Check a skillmcp manifest, its lock, its skills and the files that it keeps, with no home and no network.
  entry: skillmcp validate --changed
  language: python
  files: ""
  always_run: true  # a commit that only deletes a skill names no file
  require_serial: true
