# The second month of docs/guide/access-review.md. Run january.yaml first, in this directory.
version: 1
title: Access review, February (synthetic data)

tables:
  accounts:
    file: february.csv
    layout: pairs
    factorize:
      method: approximate
      model: reports/january  # keeps its roles, ids and names
      factors: [[mail, calendar, intranet, wifi, timesheet]]  # an existing role
      min_objects: 5
      exclusive: [[payments.create, payments.approve]]
  staff:
    file: february_staff.csv
    layout: records
    columns: {department: nominal, title: nominal}

relations:
  holders:
    from: accounts
    to: staff
    type: object-object
    same: true  # an account and a row of the staff sheet are the same person
    link: {approach: significant}
