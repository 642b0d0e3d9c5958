#!/usr/bin/env bash
# Written by `irsactl fix`, which has changed nothing. Read it before you run
# it.

set -eu
export AWS_PAGER=""

# Usage: require_account ID [AWS OPTIONS]
require_account() {
  account=$1
  shift
  case $(aws sts get-caller-identity --query Account --output text "$@") in
    "$account"*) ;;
    *) echo "these steps are for account $account, and the credentials are not" >&2; exit 1 ;;
  esac
}

# Usage: replace_trust ROLE_ARN IS_OLD NEW_POLICY [AWS OPTIONS]
# Refuses a policy that has changed since irsactl read it, and saves the old one.
# IS_OLD is a test of the policy, for the AWS CLI's own --query.
replace_trust() {
  arn=$1 role=${1##*/} is_old=$2 new=$3
  shift 3
  state=$(aws iam get-role --role-name="$role" --output text "$@" --query \
    "Role.Arn == \`\"$arn\"\` && (Role.AssumeRolePolicyDocument | (($is_old) && 'as-read') || (@ == \`$new\` && 'done')) || 'changed'")
  case $state in
    done*) echo "role $role already has the new trust policy"; return ;;
    as-read*) ;;
    *) echo "role $role has changed since it was read; run irsactl again" >&2; exit 1 ;;
  esac
  saves=$((${saves:-0} + 1))
  saved="trust-$role-$(date -u +%Y%m%dT%H%M%SZ)-$$-$saves.json"
  aws iam get-role --role-name="$role" --query Role.AssumeRolePolicyDocument --output json "$@" >"$saved"
  aws iam update-assume-role-policy --role-name="$role" --policy-document "$new" "$@"
  echo "role $role: changed; the old trust policy is in $saved"
}

# Stop unless the tools reach what was examined.
require_account 111122223333

# == 1. Add trust ==

# Add to the trust policy of role next.
# Gains access: system/controller
# The lasting edit belongs in the source of list-roles-111122223333.json:24,
# which may otherwise undo this one.
#   --- next (now)
#   +++ next (after)
#   @@ -10,6 +10,16 @@
#            "sts:AssumeRole"
#          ],
#          "Condition": {}
#   +    },
#   +    {
#   +      "Effect": "Allow",
#   +      "Principal": {
#   +        "AWS": "arn:aws:iam::111122223333:role/controller"
#   +      },
#   +      "Action": [
#   +        "sts:AssumeRole",
#   +        "sts:TagSession"
#   +      ]
#        }
#      ]
#    }
replace_trust arn:aws:iam::111122223333:role/next \
  '@ == `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"AWS":"arn:aws:iam::111122223333:role/controller"},"Action":["sts:AssumeRole"],"Condition":{}}]}`' \
  '{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"AWS":"arn:aws:iam::111122223333:role/controller"},"Action":["sts:AssumeRole"],"Condition":{}},{"Effect":"Allow","Principal":{"AWS":"arn:aws:iam::111122223333:role/controller"},"Action":["sts:AssumeRole","sts:TagSession"]}]}'

# == Not checked ==
# - SDKs, the network, organisation policies and the node's role: they lie
#   outside the chain; doctor looks further with --images or --log
