# Completion of tenon's command line in bash. The program supplies the candidates.

_tenon() {
    local line=${COMP_LINE:0:COMP_POINT} words=() answer word i

    # bash also splits words at = and :, so join again those that no space divides.
    for ((i = 0; i <= COMP_CWORD; i++)); do
        if ((i == 0)) || [[ $line == [[:space:]]* ]]; then
            words+=("")
            line=${line#"${line%%[![:space:]]*}"}
        fi
        word=${line:0:${#COMP_WORDS[i]}}
        line=${line:${#word}}
        words[-1]+=${word//[\\\"\']/}
    done
    mapfile -t answer < <("${words[0]/#\~/$HOME}" __complete "${words[@]:1}" 2>/dev/null)

    COMPREPLY=()
    ((${#answer[@]})) || return 0
    case ${answer[-1]} in
    :0) compopt -o default ;;
    :16) compopt -o dirnames ;;
    esac
    unset 'answer[-1]'

    # A candidate is a whole value, but bash replaces only its own last word, $2.
    local value=${words[-1]} replaced=${2//[\\\"\']/}
    [[ $value != -*=* ]] || value=${value#*=}
    for word in "${answer[@]}"; do
        word=${word%%$'\t'*}
        word=${word#"${value%"$replaced"}"}
        [[ $word != *[![:alnum:]_@%+=:,./-]* ]] || printf -v word %q "$word"
        COMPREPLY+=("$word")
    done
}

complete -F _tenon tenon kubectl-tenon
