#!/bin/sh
# Installs the dependencies of the JavaScript project in this folder, unless they are up to date.
# A node_modules that is there already is brought in line with the lock file, and never emptied.
export HUSKY=0 # it would change the clone's git settings
stamp=node_modules/.qabot-installed

manifests() {
  find . -type d \( -name node_modules -o -name '.?*' \) -prune -o -type f \( -name package.json -o -name '*.patch' \
    -o -name package-lock.json -o -name npm-shrinkwrap.json -o -name 'pnpm-*.yaml' -o -name yarn.lock -o -name .npmrc \) "$@"
}
fingerprint() { { node --version; manifests -exec cksum {} + | sort; cat "$record" 2>/dev/null; } | cksum; }

# Each package manager keeps a record of what it installed.
record=node_modules/.package-lock.json
if [ -f .yarnrc.yml ] || grep -qs '^__metadata:' yarn.lock; then
  exec yarn install --immutable # quick when there is nothing to do
elif [ -f pnpm-lock.yaml ]; then
  record=node_modules/.modules.yaml
  set -- pnpm install --frozen-lockfile --prefer-offline
elif [ -f pnpm-workspace.yaml ]; then
  record=node_modules/.modules.yaml
  set -- pnpm install --no-lockfile --prefer-offline
elif [ -f yarn.lock ]; then
  record=node_modules/.yarn-integrity
  set -- yarn install --frozen-lockfile --non-interactive
elif ! grep -qE '[dD]ependencies"|"workspaces"' package.json; then
  exit 0
elif [ ! -f package-lock.json ] && [ ! -f npm-shrinkwrap.json ]; then
  set -- npm install --no-package-lock --no-audit --no-fund
elif [ -d node_modules ]; then
  set -- npm install --no-save --no-audit --no-fund
else
  set -- npm ci --no-audit --no-fund
fi

if [ -f $stamp ]; then
  [ "$(cat $stamp)" != "$(fingerprint)" ] || exit 0
elif [ -f $record ] && [ -z "$(manifests -newer $record -print)" ]; then
  exit 0 # the user's own, and installed since the last change
fi
mkdir -p node_modules && echo unfinished >$stamp && "$@" && mkdir -p node_modules && fingerprint >$stamp
