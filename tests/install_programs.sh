#!/bin/sh
# The tests drive Chromium and Firefox, and start a real PostgreSQL server. This installs what is absent.
set -eu

has() { command -v "$1" >/dev/null 2>&1; }

install() { # the package's name on Debian, then in Homebrew
    if has apt-get; then
        sudo=$([ "$(id -u)" = 0 ] || echo sudo)
        $sudo apt-get update -qq
        $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $1
    elif has brew && [ -n "$2" ]; then
        brew install "$2" && brew link --force "$2"
    else
        echo "Install $1, put it on PATH, and run this again." >&2
        return 1
    fi
}

if ! has initdb && ! ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1; then
    install postgresql postgresql@17
fi

if [ -z "${MRBFA_CHROMIUM:-}" ] && ! has chromium; then
    if grep -qs '^ID=debian' /etc/os-release; then
        install "chromium fonts-liberation" ""
    else
        .venv/bin/playwright install --with-deps chromium
    fi
fi

if [ -z "${MRBFA_FIREFOX:-}" ] && ! has firefox-esr && ! has firefox; then
    if has brew; then
        brew install --cask firefox
    elif grep -qs '^ID=debian' /etc/os-release; then
        install firefox-esr ""
    else
        install firefox ""
    fi
fi
