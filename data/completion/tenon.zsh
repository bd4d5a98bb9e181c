#compdef tenon kubectl-tenon
# Completion of tenon's command line in zsh. The program supplies the candidates.

_tenon() {
    local -a answer candidates fields
    local line program=${(Q)words[1]}

    answer=(${(f)"$(${program/#\~/$HOME} __complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"})
    [[ $PREFIX != -*=* ]] || compset -P 1 '*='
    for line in ${answer[1,-2]}; do
        fields=("${(@ps:\t:)line}")
        candidates+=("${fields[1]//:/\\:}${fields[2]:+:${fields[2]}}")
    done
    case ${answer[-1]} in
    :0) _files ;;
    :16) _path_files -/ ;;
    *) _describe tenon candidates ;;
    esac
}

# The file may be loaded from fpath, as the function's body, or be sourced.
if [[ ${funcstack[1]} == _tenon ]]; then
    _tenon "$@"
else
    compdef _tenon tenon kubectl-tenon
fi
