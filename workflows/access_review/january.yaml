# The first month of docs/guide/access-review.md: find the roles, and what deviates from them.
version: 1
title: Access review, January (synthetic data)

tables:
  accounts:
    file: january.csv
    layout: pairs
    names:
      Everyone: [mail]
      Sales: [crm.read]
    factorize:
      method: approximate
      factors: [[mail, calendar, intranet, wifi, timesheet]]  # an existing role
      min_objects: 5
      exclusive: [[payments.create, payments.approve]]
  staff:
    file: january_staff.csv
    layout: records
    columns: {department: nominal, title: nominal}

relations:
  holders:
    from: accounts
    to: staff
    type: object-object
    same: true  # an account and a row of the staff sheet are the same person
    link: {approach: significant}
