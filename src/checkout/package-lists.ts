/** These decide which packages are installed. A copy starts with the installed ones, whatever its own files say. */
export const PACKAGE_LISTS =
  /(?:^|\/)(?:package(?:-lock)?\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|(?:yarn|bun|poetry|uv|pdm|Pipfile|composer)\.lockb?|Pipfile|pyproject\.toml|setup\.(?:py|cfg)|requirements[^/]*(?:\/[^/]+)?\.txt)$/;
