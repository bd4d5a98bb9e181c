# Completion of tenon's command line in fish. The program supplies the candidates.

function __tenon_complete
    set -l words (commandline -opc)
    set -l program (string replace -r -- '^~' $HOME $words[1])
    set -e words[1]
    set -l current (commandline -ct)
    set -l answer ($program __complete $words "$current" 2>/dev/null)
    set -l flag (string match -r -- '^-[^=]*=' "$current")
    set -l value (string replace -r -- '^-[^=]*=' '' "$current")

    switch "$answer[-1]"
        case :0
            set answer (__fish_complete_path "$value")
        case :16
            set answer (__fish_complete_directories "$value")
        case :4
            set -e answer[-1]
    end
    for candidate in $answer
        printf '%s%s\n' "$flag" $candidate
    end
end

complete -c tenon -f -a '(__tenon_complete)'
complete -c kubectl-tenon -f -a '(__tenon_complete)'
