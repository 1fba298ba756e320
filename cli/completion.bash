# shellcheck shell=bash
# Completion of gemmux for bash. All that it offers comes from the command's own help, so it cannot fall behind.

_gemmux_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2")
}

# Where this offers nothing, bash falls back on the names of files.
_gemmux() {
    local gemmux=${1/#\~\//$HOME/} typed=$2 previous=$3 command=${COMP_WORDS[1]} help placeholder i
    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        _gemmux_offer "$("$gemmux" --help | sed -n 's/^  \([a-z-]*\) .*/\1/p') --help --version" "$typed"
        return
    fi
    for ((i = 2; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            ((i + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$typed" | sort -u)
            return 0
        fi
    done

    help=$("$gemmux" "$command" --help 2>/dev/null) || return 0
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]} # bash parts --in=f32 at the sign
    if [[ $previous =~ ^--[a-z-]+$ ]]; then
        placeholder=$(sed -n "s/^  \(-.,\|   \) $previous \([^ ]\+\) .*/\2/p" <<<"$help")
    fi
    if [[ $placeholder && $previous == --kernel ]]; then
        _gemmux_offer "$("$gemmux" info 2>/dev/null | sed -n 's/,//g; \|^    [[:alnum:]_-]\+/|p')" "$typed"
    elif [[ $placeholder ]]; then
        _gemmux_offer "$(sed -n "s/,//g; s/^$placeholder is one of://p" <<<"$help")" "$typed"
    elif [[ $typed == -* ]]; then
        _gemmux_offer "$(sed -n 's/^  \(-.,\|   \) \(--[a-z-]*\) .*/\2/p' <<<"$help")" "$typed"
    elif ((COMP_CWORD == 2)); then # a word that the usage line spells out, as in `config check`
        _gemmux_offer "$(sed -n "1s/^usage: gemmux $command \([a-z]\+\) .*/\1/p" <<<"$help")" "$typed"
    fi
}

complete -o default -F _gemmux gemmux
