# Who holds a department's role without being in it? See the exceptions in the report.
version: 1
title: Access audit (synthetic data)
description: >
  This data is synthetic. The permissions of 240 accounts are grouped into as few roles as possible,
  and each role is compared with the staff sheet. One planted outsider holds a department's role.

tables:
  accounts:
    file: permissions.csv
    layout: pairs
    factorize: {method: minimal}
  staff:
    file: staff.csv
    layout: records
    columns: {department: nominal, office: nominal}

relations:
  holders:
    from: accounts
    to: staff
    type: object-object
    same: true  # an account and a row of the staff sheet are the same person
    link: {approach: significant}
