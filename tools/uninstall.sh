#!/bin/sh
# Removes what cmake/install.cmake installs, and no file that someone has added beside it.
# It needs no build. Usage, from the source's root: tools/uninstall.sh PREFIX
set -eu
prefix=$1

{
    printf '%s\n' bin/tenon bin/kubectl-tenon bin/kubectl_complete-tenon \
        share/man/man1/tenon.1.gz share/man/man1/kubectl-tenon.1.gz \
        share/bash-completion/completions/tenon share/fish/vendor_completions.d/tenon.fish \
        share/zsh/site-functions/_tenon share/zsh/vendor-completions/_tenon \
        share/doc/tenon/docs share/doc/tenon/copyright share/doc/tenon/copyright.tomlplusplus
    find deploy docs examples README.md LICENSE data/README.md ! -type d | sed 's|^|share/tenon/|'
} | while IFS= read -r file; do
    rm -f -- "$prefix/$file"
done

for folder in "$prefix/share/tenon" "$prefix/share/doc/tenon"; do
    [ ! -d "$folder" ] || find "$folder" -depth -type d -empty -delete
done
