# A Linux VM with planguard in it, for a Mac. On the Mac, `planguard` prints the line that starts it.
minimumLimaVersion: 1.1.0

# Fedora has Landlock, and a recent Node among its own packages.
base:
  - template://_images/fedora

param:
  # The folder on the Mac that planguard is installed in.
  package: ""
  # The folder with your projects. It is the only one that the VM can write.
  projects: ""

mounts:
  - location: "{{.Param.package}}"
    mountPoint: /mnt/planguard
  - location: "{{.Param.projects}}"
    writable: true

containerd:
  system: false
  user: false

provision:
  - mode: system
    script: |
      #!/bin/sh
      set -eu
      command -v npm && command -v git || dnf install --assumeyes nodejs npm git tar
  # At every boot, so that the VM follows the version on the Mac.
  - mode: user
    script: |
      #!/bin/sh
      set -eu
      archive="$(mktemp -d)/planguard.tgz"
      tar -C /mnt/planguard -czf "$archive" --exclude node_modules --exclude .git .
      npm config set prefix "$HOME/.local"
      npm install --global --ignore-scripts --prefer-offline "$archive"

probes:
  - description: planguard to work
    script: |
      #!/bin/sh
      timeout 300 sh -c 'until "$HOME/.local/bin/planguard" doctor; do sleep 5; done'
    hint: See /var/log/cloud-init-output.log in the VM, and run `planguard doctor` there.

message: |
  In a project's folder, run `limactl shell {{.Name}}`. Install your agent there, then: planguard -- claude
